"""Element-by-element work: `partadd`, and the programs that tile kernels become."""
