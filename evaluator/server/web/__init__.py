"""The live task over HTTP: an API and pages, both thin."""
