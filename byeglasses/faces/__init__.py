"""Read and write photos; find, align and describe the faces in them."""
