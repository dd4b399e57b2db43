"""Reading and writing files safely, whatever they are for."""
