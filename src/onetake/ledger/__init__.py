"""The records, the rules of an attempt's life, the event chain and the store interface."""
