"""The live page: Mesa's SolaraViz on a world, with the inferred network beside the true one."""
