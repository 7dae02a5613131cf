"""From a log to a domain. This module is imported by the controller, so it leaves the science unloaded."""
