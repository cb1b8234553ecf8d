from zerojax.cli.app import main

main()
