"""Measurements. Run one with: run_scripts/benchmark.sh NAME"""
