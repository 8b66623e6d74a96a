"""A model of GitHub: repositories, pull requests, rules and Actions. It knows no HTTP."""
