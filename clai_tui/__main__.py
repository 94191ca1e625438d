from clai_tui.cli.main import main

main()
