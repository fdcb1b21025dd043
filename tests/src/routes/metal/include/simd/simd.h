// Reglet's MSL includes this, and uses nothing of it.
