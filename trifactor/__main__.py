from trifactor.runs.cli.main import main

main()
