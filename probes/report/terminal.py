from probes.report.files import closing_lines

__all__ = ["closing_lines"]
