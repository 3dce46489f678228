from strandwise.cli.main import main

main()
