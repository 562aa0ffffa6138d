"""What is done before the solver is called. No step loses a best action under the rules and the cuts."""
