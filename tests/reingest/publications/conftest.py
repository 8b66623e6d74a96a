from tests.reingest.dashboard.conftest import api, dashboard

__all__ = ["api", "dashboard"]
