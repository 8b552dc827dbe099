from .behaviour import ideal_searcher as ideal_searcher
from .behaviour import lesson_scores as lesson_scores
from .behaviour import moving_average as moving_average
from .behaviour import performance as performance
from .behaviour import switch_aligned as switch_aligned
from .behaviour import switches as switches
from .change_points import error_after_change as error_after_change
