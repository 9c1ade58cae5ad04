"""The rewrites under a real compiler and the JDK's parsers."""

import shutil
import subprocess

from cypherfix_core.weaknesses import Weakness
from tests.codefix.recipes.java import test_sql
from tests.codefix.recipes.java.code import PATH, pom
from tests.codefix.recipes.kit import Kit
from tests.components import require

PARSERS = """
import java.io.*;
import javax.xml.parsers.*;
import javax.xml.stream.*;
import javax.xml.transform.*;
import javax.xml.transform.stream.*;
import org.xml.sax.*;
import org.xml.sax.helpers.*;

class App {
    static String dom(String xml) throws Exception {
        DocumentBuilder builder = DocumentBuilderFactory.newInstance().newDocumentBuilder();
        InputSource input = new InputSource(new StringReader(xml));
        return builder.parse(input).getLastChild().getTextContent();
    }

    static String sax(String xml) throws ParserConfigurationException, SAXException, IOException {
        StringBuilder text = new StringBuilder();
        SAXParserFactory factory = SAXParserFactory.newInstance();
        factory.newSAXParser().parse(new InputSource(new StringReader(xml)), new DefaultHandler() {
            public void characters(char[] all, int at, int size) { text.append(all, at, size); }
        });
        return text.toString();
    }

    static String stream(String xml) throws XMLStreamException {
        XMLInputFactory factory = XMLInputFactory.newFactory();
        XMLStreamReader reader = factory.createXMLStreamReader(new StringReader(xml));
        while (reader.next() != XMLStreamReader.START_ELEMENT) {}
        return reader.getElementText();
    }

    static String copy(String xml) throws TransformerException {
        StringWriter out = new StringWriter();
        Transformer transformer = TransformerFactory.newInstance().newTransformer();
        transformer.transform(new StreamSource(new StringReader(xml)), new StreamResult(out));
        return out.toString().replaceAll("<[^>]*>", "");
    }
}
"""
MAIN = """
class Main {
    public static void main(String[] documents) throws Exception {
        for (Class<?> one : new Class<?>[] {Before.class, After.class})
            for (String xml : documents)
                for (String name : "dom sax stream copy".split(" "))
                    try {
                        var method = one.getDeclaredMethod(name, String.class);
                        System.out.println(method.invoke(null, xml));
                    } catch (java.lang.reflect.InvocationTargetException refused) {
                        System.out.println();
                    }
    }
}
"""


def test_rewrites_compile_and_parsers_keep_a_doctype_but_read_no_file(tmp_path):
    require(shutil.which("javac"), "javac is not installed")
    after = Kit(PATH, Weakness.XXE, pom(release="11")).fixed(PARSERS)
    sources = {"Main": MAIN, "Before": PARSERS, "After": after}
    for number, (before, _) in enumerate(test_sql.REWRITES.values()):
        sources[f"Sql{number}"] = test_sql.kit.fixed(test_sql.jdbc(before))
    for name, code in sources.items():
        (tmp_path / f"{name}.java").write_text(code.replace("class App", f"class {name}"))
    (secret := tmp_path / "secret").write_text("leaked")
    ordinary = "<!DOCTYPE a><a>fish &amp; chips</a>"
    hostile = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{secret.as_uri()}">]><a>&e;</a>'

    subprocess.run(["javac", "--release", "11", *tmp_path.glob("*.java")], check=True)
    command = ["java", "-cp", tmp_path, "Main", ordinary, hostile]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout

    expected = ["fish & chips"] * 3 + ["fish &amp; chips"]
    assert printed.splitlines() == [*expected, *["leaked"] * 4, *expected, *[""] * 4]
