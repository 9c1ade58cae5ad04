import pytest

from codefix.recipes.java.builds import Build
from cypherfix_core.weaknesses import Weakness
from tests.codefix.recipes.java.code import PATH, java, pom
from tests.codefix.recipes.kit import Kit
from tests.trees import MemoryTree

randoms = Kit(PATH, Weakness.WEAK_RANDOM)
temp_files = Kit(PATH, Weakness.INSECURE_TEMP_FILE, pom())
xml = Kit(PATH, Weakness.XXE, pom(release="11"))
yaml = Kit(PATH, Weakness.UNSAFE_YAML, pom("org.yaml:snakeyaml:1.33"))
secure = Kit(PATH, Weakness.COOKIE_NOT_SECURE)
http_only = Kit(PATH, Weakness.COOKIE_NOT_HTTPONLY, pom("javax.servlet:javax.servlet-api:4.0.1"))

XML = (
    "java.io.* javax.xml.parsers.* javax.xml.stream.* javax.xml.transform.* org.dom4j.io.SAXReader"
)
FACTORY = "DocumentBuilderFactory f = DocumentBuilderFactory.newInstance();\n"
PARSE = "f.newDocumentBuilder().parse(request.getInputStream());\n"
COPY = "TransformerFactory.newInstance().newTransformer().transform(new StringReader(name), out);"
LOAD = "Map<String, Object> data = new Yaml().load(name);"
COOKIE = 'Cookie c = new Cookie("visit", name);\nresponse.addCookie(c);'
READS_IT = {"src/main/java/Web.java": 'void home(@CookieValue("visit") String visit)'}


def cookie(body=COOKIE):
    return java(body, "javax.servlet.http.Cookie")


def test_a_generator_becomes_secure_and_its_import_goes_with_it():
    randoms.check(
        java("int pin = new Random().nextInt() + (int) Math.random();", "java.util.Random"),
        java(
            "int pin = new SecureRandom().nextInt() + (int) new SecureRandom().nextDouble();",
            "java.security.SecureRandom",
        ),
    )


def test_a_name_that_is_taken_is_written_in_full():
    code = java("SecureRandom own = wrap(Math.random());", "own.SecureRandom")
    assert "wrap(new java.security.SecureRandom().nextDouble())" in randoms.fixed(code)


@pytest.mark.parametrize(
    ("body", "imports"),
    [
        ("Random r = new Random(42);", "java.util.Random"),
        ("Random r = new Random();\nr.setSeed(1);", "java.util.*"),
        ("Dice.roll(new Random());", "java.util.Random"),
        ("var r = new Random();\nr = other;", "java.util.Random"),
        ("Random r = new Random();", "java.util.* own.Random"),
        ("Random r = new Random() {};", "java.util.Random"),
    ],
)
def test_a_generator_that_may_be_seeded_or_is_another_is_left(body, imports):
    randoms.declined(java(body, imports), {"src/main/java/Dice.java": "given.setSeed(7);"})


def test_the_scan_reports_only_generators_of_secrets():
    body = "Random r = new Random();\nlong token = r.nextLong();\ndouble jitter = Math.random();"
    assert randoms.detected(java(body, "java.util.Random")) == [5]


def test_the_scan_ignores_the_name_of_a_method_that_returns_nothing():
    assert randoms.detected("class App { void refreshToken() { sleep(Math.random()); } }") == []


@pytest.mark.parametrize(("name", "is_fixed"), [("noise", False), ("token", True)])
def test_a_loop_pays_for_a_new_generator_in_each_turn_only_for_a_secret(name, is_fixed):
    code = java(f"while (more()) {{\n    double {name} = Math.random();\n}}")
    assert bool(randoms.attempt(code).fixed) == is_fixed


def test_a_temporary_file_that_stays_in_the_method_is_made_private():
    uses = "\nnew FileWriter(file).close();\nfile.delete();"
    temp_files.check(
        java('File file = File.createTempFile("up", null);' + uses, "java.io.*"),
        java(
            'File file = Files.createTempFile("up", null).toFile();' + uses,
            "java.io.* java.nio.file.Files",
        ),
    )


@pytest.mark.parametrize(
    ("body", "release", "reason"),
    [
        ('File f = File.createTempFile("up", null);\nf.renameTo(page);', "8", "only its owner"),
        ('File f = File.createTempFile("up", null);\nf.delete();\nf.mkdir();', "8", "passes"),
        ('serve(File.createTempFile("up", null));', "8", "another user"),
        ("File f = File.createTempFile(name, null);", "8", "slash"),
        ('File f = File.createTempFile("up", null);', "1.6", "java.nio.file"),
    ],
)
def test_a_temporary_file_that_others_may_need_is_left(body, release, reason):
    assert reason in temp_files.declined(java(body, "java.io.File"), pom(release=release)).reason


def test_features_are_set_where_their_exception_is_handled():
    body = FACTORY + "try {\n    " + PARSE + "} catch (Exception e) {}"
    lines = xml.fixed(java(body, XML)).splitlines()
    start = lines.index("        try {") + 1
    assert all(one.startswith("            f.setFeature(") for one in lines[start : start + 3])


def test_a_finding_at_the_parse_call_fixes_its_factory():
    body = (
        FACTORY + "DocumentBuilder b = f.newDocumentBuilder();\nb.parse(r.getInputStream());  //!"
    )
    assert "load-external-dtd" in xml.fixed(java(body, XML))


@pytest.mark.parametrize(
    ("body", "files", "reason"),
    [
        (FACTORY + "f.setValidating(true);\n" + PARSE, {}, "on purpose"),
        (FACTORY + "f.newDocumentBuilder().parse(new File(name));", {}, "beside it"),
        (FACTORY + "load(f.newDocumentBuilder());", {}, "passes the parser on"),
        (FACTORY + "f.newDocumentBuilder().newDocument();", {}, "parses nothing"),
        (FACTORY + PARSE, {"book.dtd": '<!ENTITY nbsp "&#160;">'}, "book.dtd"),
        (FACTORY + PARSE, {"src/main/AndroidManifest.xml": "<manifest/>"}, "Android"),
        (COPY, pom(release="8"), "Xalan"),
        (COPY.replace("newTransformer()", "newTransformer(style)"), {}, "stylesheet"),
        ("SAXReader r = new SAXReader();\nr.read(new StringReader(name));", {}, "SAXException"),
    ],
)
def test_a_parser_whose_documents_may_need_more_is_left(body, files, reason):
    assert reason in xml.declined(java(body, XML, throws="DocumentException"), files).reason


def test_the_scan_reports_a_parser_of_input_unless_it_is_always_guarded():
    guard = 'f.setFeature("http://apache.org/xml/features/disallow-doctype-decl", true);\n'
    assert xml.detected(java(FACTORY + guard + PARSE, XML)) == []
    assert xml.detected(java(FACTORY + "if (strict) " + guard + PARSE, XML)) == [9]
    assert xml.detected(java(FACTORY + PARSE + guard, XML)) == [9]
    listed = "for (String feature : UNSAFE) f.setFeature(feature, false);\n"
    assert xml.detected(java(FACTORY + listed + PARSE, XML)) == []
    own = 'f.newDocumentBuilder().parse(App.class.getResourceAsStream("a.xml"));'
    assert xml.detected(java(FACTORY + own, XML)) == []


@pytest.mark.parametrize(
    ("version", "given"),
    [("1.21", "new SafeConstructor()"), ("1.33", "new SafeConstructor(new LoaderOptions())")],
)
def test_snakeyaml_gets_the_constructor_that_its_version_has(version, given):
    files = pom(f"org.yaml:snakeyaml:{version}")
    assert f"new Yaml({given}).load" in yaml.fixed(java(LOAD, "org.yaml.snakeyaml.Yaml"), files)


@pytest.mark.parametrize(
    ("body", "files", "reason"),
    [
        (LOAD, pom("org.yaml:snakeyaml:2.2"), "dismiss"),
        (LOAD, pom(), "no version"),
        (LOAD.replace("Object", "Plugin"), {}, "only maps"),
        ("Plugin p = new Yaml().loadAs(name, Plugin.class);", {}, "only maps"),
        (LOAD, {"conf/a.yml": "a: !!com.shop.Plugin {}"}, "conf/a.yml"),
        (LOAD, {"src/main/java/Save.java": "yaml.dump(plugins);"}, "writes YAML"),
    ],
)
def test_yaml_that_may_name_classes_is_left(body, files, reason):
    assert reason in yaml.declined(java(body, "org.yaml.snakeyaml.Yaml"), files).reason


def test_the_scan_reports_yaml_that_is_received_and_not_a_resource():
    own = LOAD.replace("name", 'App.class.getResourceAsStream("a.yml")')
    assert yaml.detected(java(f"{LOAD}\n{own}", "org.yaml.snakeyaml.Yaml")) == [5]


@pytest.mark.parametrize(
    ("setting", "is_fixed"),
    [("server.ssl.enabled=true", True), ("#server.ssl.enabled=true", False), ("", False)],
)
def test_a_cookie_is_made_secure_only_on_a_site_that_uses_https(setting, is_fixed):
    files = {"src/main/resources/application.properties": setting}
    edits = secure.attempt(cookie(), files).edits
    assert [b"c.setSecure(true);" in one.after for one in edits] == [True] * is_fixed


def test_a_cookie_that_only_the_server_reads_is_hidden_from_scripts():
    http_only.check(cookie(), cookie(COOKIE.replace("\n", "\nc.setHttpOnly(true);\n")), READS_IT)


@pytest.mark.parametrize(
    ("body", "files", "reason"),
    [
        (COOKIE, {}, "never reads"),
        (COOKIE, {**READS_IT, "web/a.js": "Cookies.get('visit')"}, "web/a.js"),
        (COOKIE, {**READS_IT, **pom("javax.servlet:servlet-api:2.5")}, "Servlet 3.0"),
        (COOKIE.replace('"visit"', "name"), READS_IT, "may name"),
        (COOKIE + "\nc.setHttpOnly(false);", READS_IT, "on purpose"),
    ],
)
def test_a_cookie_that_a_script_may_read_is_left(body, files, reason):
    assert reason in http_only.declined(cookie(body), files).reason


def test_a_gradle_build_gives_its_release_and_shipped_libraries():
    script = """
        sourceCompatibility = JavaVersion.VERSION_1_8
        // implementation 'org.yaml:snakeyaml:1.10'
        implementation group: 'org.yaml', name: 'snakeyaml', version: '1.30'
        runtimeOnly("org.postgresql:postgresql")
        testImplementation 'com.h2database:h2:2.2.224'
    """
    build = Build(MemoryTree({"build.gradle": script}), PATH)
    assert build.release == 8
    assert build.libraries == {"org.yaml:snakeyaml": "1.30", "org.postgresql:postgresql": ""}
