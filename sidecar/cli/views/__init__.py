"""Records and events as a terminal shows them: the bill, the report and `top`."""
