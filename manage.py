#!/usr/bin/env python
from toolcontrol.cli import main

if __name__ == "__main__":
    main()
