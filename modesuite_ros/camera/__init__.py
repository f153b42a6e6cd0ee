"""Sources of images, and the checks that a frame passes on its way to a policy."""
