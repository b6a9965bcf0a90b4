"""Just enough PDF for this example. A real robot reads PDFs with a library such as pypdf."""

import re


def write(fields: dict[str, str]) -> bytes:
    lines = " ".join(f"({name}: {value}) '" for name, value in fields.items())
    page = f"BT /F 14 Tf 24 TL 60 760 Td {lines} ET"
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R /Resources {font} >>",
        f"<< /Length {len(page)} >>\nstream\n{page}\nendstream",
    ]
    body, index = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    return f"{body}xref\n0 5\n{index}trailer << /Size 5 /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n".encode()


def read(content: bytes) -> dict[str, str]:
    return dict(re.findall(r"\((.+?): (.+?)\) '", content.decode()))
