"""Milvus Lite's own command line, with our shortcut for searches."""

from milvus_lite.cmdline import main

from sketchshape_services.stack.lite_search import install_shortcut

if __name__ == "__main__":
    install_shortcut()
    main()
