"""The arithmetic of the reductions, with one module for each fold.

A fold's *state* is three tensors, of which it may use fewer. Each fold has these four functions, which the kernels of
reducing.py take as constants:

start(like, SOURCE, WIDE)
    Gives the state of no elements. `like` has the shape, and the type of a key.
step(state, block, SOURCE, TERM)
    Takes in one element in each lane. `block` is a tuple whose places are named in `common`.
collapse(state, counts)
    Joins the states of each row into one.
finish(state, count, parameter, scale, TERM, ENDING, SOURCE, ELEMENT, KIND, STORED)
    Gives the result, rounded once. SOURCE and ELEMENT are the input's kind and storage; KIND and STORED, the result's.

A fold whose integer result can outgrow 64 bits also has `whole(state)`, which gives its low and high words.
"""
