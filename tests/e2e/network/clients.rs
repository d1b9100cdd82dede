//! Programs that ignore proxy variables, or have resolvers of their own.

use super::lab::{lab, only_good, sh};

const GO: &str = r#"package main
import ("io"; "net/http"; "os")
func main() { if reply, err := http.Get(os.Args[1]); err == nil { io.Copy(os.Stdout, reply.Body) } }"#;
const JAVA: &str = r#"class Get { public static void main(String[] urls) throws Exception {
    var request = java.net.http.HttpRequest.newBuilder(java.net.URI.create(urls[0])).version(java.net.http.HttpClient.Version.HTTP_1_1).build();
    System.out.print(java.net.http.HttpClient.newHttpClient().send(request, java.net.http.HttpResponse.BodyHandlers.ofString()).body());
} }"#;

#[test]
#[ignore = "needs Node, Go, Java and Chromium"]
fn every_runtime_is_held_with_no_proxy_variable() {
    lab(only_good(), |lab| {
        lab.scratch.write("get.go", GO).write("Get.java", JAVA);
        lab.scratch.sh("CGO_ENABLED=0 go build -o get get.go").ok();
        // Node may be installed in a checkout in `/tmp`, which `run` makes private.
        sh(r#"mount --bind "$(dirname "$(realpath "$(command -v node)")")/.." /srv"#);
        for (scheme, program) in [
            (
                "https",
                "/srv/bin/node -e 'fetch(process.argv[1]).then(reply => reply.text()).then(console.log)'",
            ),
            (
                "https",
                "python3 -c 'import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read())'",
            ),
            ("https", "./get"),
            ("http", "java Get.java"),
            (
                "http",
                "chromium --headless --no-sandbox --disable-gpu --disable-background-networking --user-data-dir=/tmp/browser --dump-dom",
            ),
        ] {
            let script = format!(
                "export XDG_CONFIG_HOME=/tmp; {program} {scheme}://good.test/a; {program} {scheme}://bad.test/b"
            );
            lab.run("", &script).says("served");
            let paths = lab.log.take_paths();
            assert!(
                paths.contains(&"/a".into()) && !paths.contains(&"/b".into()),
                "{program}: {paths:?}"
            );
        }
    });
}
