"""`tilefold.accelerate`: serve the calls of other libraries, the *hosts*, on tilefold's engine.

The files here replace the hosts' names and keep the accounts. They import neither NumPy nor the engine, so that a
script which never makes a large call does not wait for those. `serve/` has the code that gives each host's answers.
"""
