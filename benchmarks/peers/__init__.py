"""clai beside other agent runners: the same scenarios, model and method for all."""
