from autoaxiom_api.cli import main

raise SystemExit(main())
