"""The edit distance problem: its instance type, generators and worked solution."""
