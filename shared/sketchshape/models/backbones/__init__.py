"""The networks that describe a picture. Each kind is a module here, which `registry` finds by itself."""
