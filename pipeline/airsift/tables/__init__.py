"""What is read and stored: inputs, annotations, the output tables and their commits."""
