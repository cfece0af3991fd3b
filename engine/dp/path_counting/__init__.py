"""The path counting problem: its instance type, generator and worked solution."""
