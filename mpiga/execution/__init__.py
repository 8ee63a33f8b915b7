"""Where and when calls run: ranks, their children, retries. It knows no genetics."""
