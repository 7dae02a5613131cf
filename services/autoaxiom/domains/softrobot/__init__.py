"""A soft body of five voxels that crawls over flat ground, ice and mud."""
