"""What an agent may touch, and how that is said to each sandbox. Imports no other room."""
