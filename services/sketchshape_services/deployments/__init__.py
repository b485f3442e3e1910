"""One module for each Ray Serve deployment. `application.py` joins them."""
