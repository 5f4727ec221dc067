"""The two trainers of the published generators.

`game` trains a shallow network against `discriminator` and `bend`, on `tail_noise`, by `natural`
steps. `descent` lowers a model's own loss, such as one of the `objectives`.
"""
