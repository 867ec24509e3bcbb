"""The desk's routes: a module for each page, with the actions that its forms post."""
