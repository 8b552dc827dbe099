"""The `trifactor` command. Modules here import the science inside their commands, so help is quick."""
