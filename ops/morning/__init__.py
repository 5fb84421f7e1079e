"""What the person does with a night's work: merge it, drop it, accept it, or carry it on by hand."""
