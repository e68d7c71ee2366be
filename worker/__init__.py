"""The public API, its probes, and the models behind them. Nothing here imports torch."""
