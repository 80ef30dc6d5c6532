"""Builds DSP programs and their library. `tilefold.dsp.runtime` serves their calls."""
