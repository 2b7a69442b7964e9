"""Every estimator and command beside a peer."""
