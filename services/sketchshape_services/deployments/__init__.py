"""The Ray Serve deployments. `application.py` joins them."""
