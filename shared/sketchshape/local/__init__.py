"""A library in this process: the engine that every host runs, and the folder of an embedded one."""
