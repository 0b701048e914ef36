"""Tables, plots and pictures of runs and studies, as one page or as files for a paper."""
