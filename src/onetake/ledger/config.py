from onetake.ledger.setups import exposed_credentials

__all__ = ["exposed_credentials"]
