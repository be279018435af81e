"""Recipes: saved questions that run again on new data. `solver` saves and runs them."""

from workings.recipes.recipe import Recipe
from workings.recipes.result import Drift, RecipeAnswer, RecipeRun

__all__ = ["Drift", "Recipe", "RecipeAnswer", "RecipeRun"]
