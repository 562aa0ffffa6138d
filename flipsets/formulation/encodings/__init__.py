"""Linear rows for what is not a sum of tables: disjunctions, curves, ratios, trees and networks."""
