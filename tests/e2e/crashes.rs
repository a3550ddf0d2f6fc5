//! A kill at every durable write, and one `resume`.
