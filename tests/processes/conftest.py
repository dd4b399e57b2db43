from tests.sandboxes import break_sandbox, confined

__all__ = ["break_sandbox", "confined"]
