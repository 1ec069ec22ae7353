import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.server.Server;

/**
 * Iceberg's own REST servlet over its JDBC catalog. Iceberg's launcher for them listens on every
 * interface, and this one on a free loopback port.
 */
public class Catalog {
  public static void main(String[] arguments) throws Exception {
    var catalog = new JdbcCatalog();
    catalog.initialize(
        "java",
        Map.of(
            "uri", "jdbc:sqlite::memory:",
            // Each further connection would get an empty database of its own.
            "clients", "1",
            "jdbc.schema-version", "V1",
            "warehouse", "s3://" + arguments[1] + "/warehouse",
            "io-impl", "org.apache.iceberg.aws.s3.S3FileIO",
            "s3.endpoint", arguments[0],
            "s3.path-style-access", "true",
            "s3.access-key-id", System.getenv("AWS_ACCESS_KEY_ID"),
            "s3.secret-access-key", System.getenv("AWS_SECRET_ACCESS_KEY"),
            "client.region", "us-east-1"));
    var context = new ServletContextHandler();
    var servlet = new RESTCatalogServlet(new RESTCatalogAdapter(catalog));
    context.addServlet(new ServletHolder(servlet), "/*");
    var server = new Server(new InetSocketAddress("127.0.0.1", 0));
    server.setHandler(context);
    server.start();
    System.out.println("http://127.0.0.1:" + server.getURI().getPort());
    System.in.readAllBytes();
    System.exit(0);
  }
}
