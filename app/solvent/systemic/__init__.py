"""Systemic early warning: PD indices, distress regimes, forecasts and their impact."""
